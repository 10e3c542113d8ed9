"""Message bytes to feature matrices, and assignments to bytes."""
