"""What is happening at a site now."""
