"""Online k-means for Kafka topics."""
