"""Other packages, each run at the best settings found for it. None is ever installed from here."""
