"""Build a literature review: build.py SOURCE.md [NAME.pdf] [NAME.docx] [NAME.md]"""

from skills.kit.documents.building import main
from skills.kit.documents.reviews import review

if __name__ == "__main__":
    main(review)
