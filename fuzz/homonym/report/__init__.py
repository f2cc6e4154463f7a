"""A campaign as one HTML file, which needs no network and runs no script."""
