"""Sample sheets and other tables, as people and spreadsheets save them."""
