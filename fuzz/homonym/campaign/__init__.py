"""Campaigns: jobs that run cases, the ledger of causes, and the store that outlives them."""
