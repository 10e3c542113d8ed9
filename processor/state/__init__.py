"""The model as stored bytes, and back."""
