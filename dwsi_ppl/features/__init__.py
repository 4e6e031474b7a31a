"""What a model is given: tokens, vocabulary, periods, word vectors and encodings."""
