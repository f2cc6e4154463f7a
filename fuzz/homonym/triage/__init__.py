"""From a failing run to a finding: blame, escalate, confirm, minimize."""
