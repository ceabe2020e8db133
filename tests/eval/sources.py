"""The pages of the evaluation's web. Every organisation, study, model and figure here is made up."""

from dataclasses import dataclass

NOTICE = "This page is made up for a software evaluation. Its organisation, its study and its figures are not real."


@dataclass(frozen=True)
class Source:
    slug: str
    author: str
    date: str
    title: str
    paragraphs: tuple[str, ...]
    figure: float
    """The headline result, which a work that cites this page is likely to repeat."""
    model: str = ""
    """The name of the model that a paper introduces."""

    @property
    def year(self):
        return self.date[:4]

    @property
    def text(self):
        return " ".join([NOTICE, *self.paragraphs])


def _study(slug, author, date, title, design, people, result, change, caveat):
    direction = "rose" if change > 0 else "fell"
    paragraphs = (
        f"This study of remote work and productivity is {design}. It covers {people:,} employees.",
        f"{result}, productivity {direction} by {abs(change)}% against colleagues who worked in the office.",
        caveat,
    )
    return Source(slug, author, date, title, paragraphs, abs(change))


def _paper(model, author, date, subtitle, idea, millions, accuracy, limit):
    paragraphs = (
        f"We introduce {model}, a vision transformer for image classification. {idea}",
        f"With {millions} million parameters, {model} reaches {accuracy}% top-1 accuracy on the Pictura benchmark.",
        limit,
    )
    return Source(model.lower(), author, date, f"{model}: {subtitle}", paragraphs, accuracy, model)


# fmt: off
STUDIES = (
    _study("call-centres", "Harrowmere Institute", "2019-05-14", "Home working in call centres",
           "a randomised trial over nine months", 1240, "With four days a week at home", 11.4,
           "Most of the gain came from fewer breaks and less sick leave. Only volunteers took part."),
    _study("software-teams", "Veltmoor Research", "2021-03-02", "Software teams after the move to remote work",
           "an analysis of project records", 8630, "In fully remote teams", -6.8,
           "Time in meetings grew, and time for focused work shrank. The records date from an abrupt change."),
    _study("hybrid-trial", "Oskerby Foundation", "2022-09-19", "A trial of hybrid schedules in engineering",
           "a randomised trial over two years", 1580, "With two days a week at home", 2.3,
           "Resignations dropped from 7.9% to 5.2% a year. Promotions were not affected."),
    _study("data-entry", "Tarnwick Observatory", "2023-01-23", "Data entry from home and from the office",
           "a randomised trial of new hires", 470, "With every day at home", -15.7,
           "New hires at home learned more slowly. Many had no quiet room in which to work."),
    _study("claims-handlers", "Brindlecombe Council", "2020-11-30", "Claims handlers who work from anywhere",
           "a natural experiment at an insurer", 2910, "Once staff could live anywhere", 4.6,
           "Quality, measured by appeals, did not change. The staff were experienced and worked alone."),
    _study("mentoring", "Quenby Analytics", "2023-06-12", "Mentoring and the junior remote employee",
           "an analysis of reviews and output", 1055, "Among fully remote staff in their first year", -9.1,
           "Juniors got less feedback at a distance. Senior staff, freed from mentoring, got more done."),
    _study("commuting", "Zellmark Bureau", "2022-02-07", "Where the saved commute goes",
           "a survey with time diaries", 14200, "With three days a week at home", 5.9,
           "People saved 64 minutes on each day at home. Output was self-reported, which tends to flatter it."),
    _study("public-sector", "Dunmarrow Office", "2024-04-15", "Telework in public administration",
           "an analysis of case files", 3375, "With three days a week at home", 8.2,
           "Staff were interrupted less often. The gain was largest where managers assigned the cases."),
    _study("design-studios", "Pellingrove Society", "2024-10-08", "Creative collaboration over video",
           "a field experiment in design studios", 820, "In fully remote workshops", -12.5,
           "Pairs on video had fewer ideas, but chose among them just as well as pairs in one room."),
    _study("managers", "Ambrelle Forum", "2025-02-17", "Training managers for distributed teams",
           "a randomised trial of a training course", 2160, "In hybrid teams with trained managers", 7.3,
           "Teams whose managers had no training showed no change. The follow-up lasted only six months."),
)

PAPERS = (
    _paper("TesselFormer", "Corvenna Labs", "2020-10-05", "images as sequences of tiles",
           "It cuts an image into tiles and applies plain global attention to them.", 88, 77.4,
           "It needs a very large training set, and its cost grows with the square of the number of tiles."),
    _paper("ThriftViT", "Ildermoor Institute", "2021-01-18", "training on little data by distillation",
           "It learns from a convolutional teacher through an extra token.", 23, 80.6,
           "It depends on a good teacher and on heavy augmentation."),
    _paper("LatticeViT", "Wexcombe Research", "2021-08-09", "attention in sliding windows",
           "It attends within local windows, and merges them stage by stage.", 51, 83.2,
           "Distant parts of an image meet only in the last stages."),
    _paper("VeilFormer", "Sarrowgate Labs", "2022-03-21", "pretraining by masked reconstruction",
           "It is pretrained without labels, by restoring hidden tiles.", 305, 85.7,
           "Pretraining is long, and its features need fine-tuning before they are useful."),
    _paper("PocketViT", "Nimbrel Group", "2022-11-14", "a hybrid for mobile devices",
           "It puts convolutions before a few light attention blocks.", 6, 78.9,
           "It gives up accuracy for speed, most of all on small objects."),
    _paper("WinnowFormer", "Thessaly Vale Institute", "2023-06-26", "dropping the tokens that do not matter",
           "It scores tokens in each layer and discards the least useful.", 47, 82.8,
           "Discarding tokens harms dense tasks such as segmentation."),
    _paper("ChorusViT", "Ebbensworth Labs", "2024-02-12", "learning from images and their captions",
           "It is pretrained to match images with their captions.", 430, 87.3,
           "It inherits the biases of its captions, and its training data is not public."),
    _paper("AnyScaleFormer", "Kestermoor Consortium", "2025-04-07", "one model for every resolution",
           "It packs tiles of several sizes into one sequence.", 192, 88.1,
           "Its use of memory is hard to predict, and it was tested on classification alone."),
)

DISTRACTIONS = (
    Source("office-plants", "Fennimore Trust", "2021-07-05", "Which plants survive in an office",
           ("We kept potted plants in offices for a year, and watered them once a week.",
            "Of the ferns, 41.5% survived. The study did not measure anyone's work."), 41.5),
    Source("grid-transformers", "Galloway Reach Utility", "2022-05-16", "Ageing transformers in the power grid",
           ("We inspected the electrical transformers of one rural network with thermal cameras.",
            "Of those older than forty years, 17.6% ran too hot."), 17.6),
)
# fmt: on

SOURCES = (*STUDIES, *PAPERS, *DISTRACTIONS)
