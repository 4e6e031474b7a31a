"""What people read: the HTML report, the notebook summary and the figures."""
