"""Text to numbers: embeddings, stored vectors and the linear classifier."""
