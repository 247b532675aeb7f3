"""Tables: text between separators, Excel sheets and Parquet. `reading` takes these steps in order.

1. `separated`, `workbook` or `parquet` gives a `grid` of text.
2. `heading` finds the header and `decimal_mark` the way numbers are written; `cells` then gives rectangles of data.
3. For a training file, `roles` finds the label, `survey` counts each column's values and `columns` decides what it
   becomes, helped by `clues`. For a later file, `matching` finds the same columns.
4. `encoder` makes the attributes and labels, with checks for `percentages` and `totals`.
"""
