"""Everything that talks to Kafka. Start at `loop.py`."""
