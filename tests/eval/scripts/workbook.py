"""Write a workbook: `workbook.py PATH JSON`, where the JSON holds each sheet's rows by its name."""

import json
import sys

import openpyxl

book = openpyxl.Workbook(write_only=True)
for name, rows in json.loads(sys.argv[2]).items():
    sheet = book.create_sheet(name)
    for row in rows:
        sheet.append(row)
book.save(sys.argv[1])
