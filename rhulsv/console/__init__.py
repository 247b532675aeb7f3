"""The programs, with their menus, reports and plots. Only this package prints."""
