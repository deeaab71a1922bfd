"""What the records show of each method: its scores, failures and retries."""
