"""The live page, and the same view of a file as one HTML document."""
