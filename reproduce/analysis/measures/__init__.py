"""What the records show of each method: its scores, costs, failures and retries."""
