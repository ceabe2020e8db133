from core.knowledge.graph import mining
from core.knowledge.readers.chunk import Chunk
from tests.core.knowledge.graph.asking import expanded, reads_well, stating, texts
from tests.core.knowledge.shelf import shelve


async def test_mined_relations_lead_two_hops_from_the_question_or_from_a_hit(database, model, reader):
    model.script = reads_well
    facts = ["Kestrel maintains Falcon.", "Imre heads Kestrel.", "Imre inhabits Szeged.", "Szeged borders Tisza."]
    others = [f"Group{at} maintains Tool{at}." for at in range(10)] + [f"Boss{at} heads Group{at}." for at in range(10)]
    await shelve(database, "notes", *others[:10], *facts, *others[10:])
    assert not await expanded(database, "Who is the boss of Falcon's maintainers?", facts[0])

    await mining.mine(database, reader.model, reader.paying, None)
    reached = await expanded(database, "Who is the boss of falcon's maintainers?")
    assert texts(reached) == facts[:2]
    assert [str(each) for each in reached[1].via] == ["Kestrel → maintains → Falcon", "Imre → heads → Kestrel"]
    assert texts(await expanded(database, "Where does their boss live?", facts[0])) == facts[1:3]
    assert texts(await expanded(database, "Where does their boss live?", facts[0], limit=1)) == facts[1:2]


async def test_links_lead_to_the_passages_that_fit_the_question(database):
    filler = [f"Section {at} is about the backup of something else." for at in range(60)]
    await shelve(database, "/w/falcon.md", Chunk("Falcon keeps its data in the vault.", links=("vault.md",)))
    filler[20:] = ["Les autres."] * 39 + ["Où sont les clés."]
    await shelve(database, "/w/vault.md", *filler, "Backups are RETAINED for 35 days.", Chunk("More.", links=("Site",)))
    await shelve(database, "/w/site.md", Chunk("The building is in Oulu.", links=("city.md",)))
    await shelve(database, "/w/city.md", "Three links away, backups are retained too.")
    await shelve(database, "/w/unlinked.md", "Other backups are retained for 7 days.")
    await shelve(database, "/w/audit.md", Chunk("An audit of it.", links=("falcon.md",)))

    reached = await expanded(database, "How long are its backups retained?", "Falcon keeps", limit=10)
    assert texts(reached)[0] == "Backups are RETAINED for 35 days."
    assert set(texts(reached)[1:]) == {filler[0], "The building is in Oulu.", "An audit of it."}
    assert texts(await expanded(database, "Les clés?", "Falcon keeps"))[0] == "Où sont les clés."
    (far,) = (each for each in reached if each.passage.origin == "/w/site.md")
    assert [each.object.name for each in far.via] == ["/w/vault.md", "/w/site.md"]


async def test_hubs_do_not_swamp_what_is_particular(database):
    common = {"authors": ("Ada",), "tags": ("work",)}
    await shelve(database, "first", stating("Ada", "reports to", "Imre"), stating("Acme", "is insured by", "Lloyd"))
    await shelve(database, "posts", *(Chunk(f"Falcon news {at}.", title=f"Post {at}", **common) for at in range(150)))
    await shelve(database, "sales", *(stating(f"Shop {at}", "buys from", "Acme") for at in range(150)))
    await shelve(database, "hit", stating("Ada", "built", "Falcon", **common), stating("Acme", "hosts", "Heron"))
    await shelve(database, "rare", *(Chunk(text, title=text, tags=("owl",)) for text in ("One.", "Nests.", "Other.")))

    assert texts(await expanded(database, "Who manages Falcon's builder?", "Ada built")) == ["Ada reports to Imre."]
    assert texts(await expanded(database, "Who insures Heron's landlord?", "Acme hosts")) == [
        "Acme is insured by Lloyd."
    ]
    assert texts(await expanded(database, "Where is the nest?", "One.")) == ["Nests."]


async def test_a_name_is_found_in_a_question_without_spaces(database):
    await shelve(database, "notes", stating("田中", "所属", "開発部"), stating("開発部", "所在地", "大阪"))
    assert texts(await expanded(database, "田中さんはどこで働いていますか")) == [
        "田中 所属 開発部.",
        "開発部 所在地 大阪.",
    ]
    assert await expanded(database, "") == await expanded(database, "%_\0 ' " * 5000) == []
