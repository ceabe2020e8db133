"""The ledger of what a thread has read and found."""
