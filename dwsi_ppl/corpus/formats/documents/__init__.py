"""Files that are each one document. A module here turns one format's file into its running text."""
