"""Best constants while other parameters stay symbolic: measured at samples, fitted by a formula, and then certified."""
