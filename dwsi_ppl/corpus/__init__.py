"""From files to a table of uses, and from uses to word ids and periods."""
