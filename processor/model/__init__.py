"""k-means: arrays in, arrays out. No Kafka, files, wall clock or settings."""
