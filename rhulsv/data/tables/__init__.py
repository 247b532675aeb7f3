"""Tables: from a grid of cells, through its heading and a survey of its columns, to encoded attributes."""
