"""Commands that build what the package ships."""
