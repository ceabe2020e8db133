"""Build a report: build.py SOURCE.md [NAME.pdf] [NAME.docx] [NAME.md]"""

from skills.kit.documents.building import main
from skills.kit.documents.reports import report

if __name__ == "__main__":
    main(report)
