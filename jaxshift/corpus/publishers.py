"""Who made each corpus of the catalog, on what terms, and how to get those that jaxshift may not download."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Publisher:
    """`steps` is None for a corpus that `fetch` downloads, and otherwise says what to do, with `{folder}` its place."""

    credit: str
    licence: str
    steps: str | None = None


def _from_bond(name: str) -> str:
    return (
        "If its terms suit you, put train.json, dev.json, test.json and tag_to_id.json from "
        f"dataset/{name}_distant of the GitHub repository cliang1453/BOND into {{folder}}."
    )


PUBLISHERS = {
    "anem": Publisher(
        "Ohta, Pyysalo, Tsujii & Ananiadou (2012), http://www.nactem.ac.uk/anatomy/",
        "Labels CC BY-SA 3.0; texts under PubMed's and each article's terms",
    ),
    "btc": Publisher("Derczynski, Bontcheva & Roberts (2016)", "CC BY 4.0"),
    "cerec": Publisher(
        "Dakle, Desai & Moldovan (2020)", "Apache-2.0; public Enron e-mails, with real names and addresses"
    ),
    "conll2003": Publisher(
        "Tjong Kim Sang & De Meulder (2003)",
        "Reuters' research agreement, which forbids passing the text on",
        "Sign the agreement for the Reuters corpus RCV1 with NIST, build eng.train, eng.testa and eng.testb with the "
        "shared task's scripts, and put them into {folder} as train.txt, dev.txt and test.txt.",
    ),
    "crossner": Publisher("Liu et al. (2021)", "MIT; text from Wikipedia, CC BY-SA"),
    "gum": Publisher(
        "Zeldes (2017) and Georgetown students",
        "Labels CC BY 4.0; texts CC BY 2.5, CC BY-SA 3.0, and for whow, train and test non-commercial CC BY-NC-SA 3.0",
    ),
    "i2b2": Publisher(
        "Uzuner, Luo & Szolovits (2007)",
        "A data use agreement, which forbids passing it on",
        "Apply for n2c2's 2006 de-identification set (1B) at Harvard's DBMI Data Portal, and put "
        "deid_surrogate_train_all_version2.xml and deid_surrogate_test_all_groundtruth_version2.xml into {folder}.",
    ),
    "lexicon": Publisher("The GATE team, University of Sheffield: name lists from ANNIE, for --lexicon", "LGPL-3.0"),
    "ontonotes": Publisher(
        "Weischedel et al. (2013); Pradhan et al. (2012)",
        "The Linguistic Data Consortium's agreement, which forbids passing it on",
        "Get OntoNotes 5.0 (LDC2013T19) from the Linguistic Data Consortium, make the *gold_conll files with "
        "CoNLL-2012's skeleton2conll.sh, and put the folder with train, development and test below {folder}.",
    ),
    "re3d": Publisher(
        "Aleph Insights and Committed Software, for Dstl (2017)",
        "By source, in LICENSES/; the BBC's part is non-commercial, CC BY-NC 3.0",
    ),
    "scierc": Publisher(
        "Luan, He, Ostendorf & Hajishirzi (2018)",
        "None is stated",
        "If its terms suit you, get the processed data from the authors' page, nlp.cs.washington.edu/sciIE, and put "
        "train.json, dev.json and test.json into {folder}.",
    ),
    "sec": Publisher("Salinas Alvarado, Verspoor & Baldwin (2015)", "CC BY 3.0"),
    "twitter": Publisher(
        "Ritter et al. (2011) and WNUT-16; distant labels by Liang et al. (2020)", "Unclear", _from_bond("twitter")
    ),
    "webpage": Publisher(
        "Ratinov & Roth (2009); distant labels by Liang et al. (2020)", "Unclear", _from_bond("webpage")
    ),
    "wikigold": Publisher("Balasuriya, Ringland, Nothman, Murphy & Curran (2009)", "CC BY 4.0"),
    "wnut17": Publisher("Derczynski, Nichols, van Erp & Limsopatham (2017)", "CC BY 4.0"),
}
