"""From a survey to a calibrated model."""
