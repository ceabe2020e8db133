"""Build an agreement, a policy or a letter: build.py SOURCE.md [NAME.pdf] [NAME.docx] [NAME.md]"""

from skills.kit.documents.building import main
from skills.kit.documents.formal import formal_document

if __name__ == "__main__":
    main(formal_document, usual=(".pdf", ".docx"))
