"""Records as plots, tables and text. Matplotlib and pandas are imported only when drawn on."""
