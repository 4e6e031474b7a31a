"""The measures of Alsulaimani & Moreau (2023), as pure functions of arrays."""
