"""Rules, the alerts that they raise, and the webhooks that those go to."""
