"""The menus of paragen and sv: what is asked, and the two ways of asking it."""
