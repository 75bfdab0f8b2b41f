"""Why a fix came out as it did, and what has changed since the survey."""
