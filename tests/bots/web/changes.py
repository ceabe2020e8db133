"""What the tests of changing settings share."""


def without_a_model(site):
    """Leave the choice of models to config.yaml. Returns what an entry for the scripted model needs."""
    taken = {name: site.env.pop(name) for name in site.model.env}
    return {"base_url": taken["HARTLINE_MODEL_BASE_URL"], "api_key": taken["HARTLINE_MODEL_API_KEY"]}


async def audited(site, kind):
    """What the operator has done to things of that kind."""
    rows = await site.sql(
        f"SELECT action, subject FROM audit WHERE actor != '' AND subject LIKE '{kind} %' ORDER BY id"
    )
    return [f"{action} {subject.removeprefix(kind).strip()}" for action, subject in rows]
