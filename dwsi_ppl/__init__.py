"""Diachronic word sense induction: which senses a word has, and when each appeared."""
