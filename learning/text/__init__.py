"""Words, sentences, similarity, the fence and formatting. Plain functions, with no database."""
