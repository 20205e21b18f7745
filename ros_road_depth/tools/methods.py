"""Every method that a stage offers, as changes to the settings."""

from ros_road_depth.settings import Settings

# The setting that chooses each stage's method.
CHOOSERS = {"lidar": "lidar.completion", "stereo": "stereo.backend", "road": "road.method"}


def methods_of(stage: str, settings: Settings) -> dict[str, Settings]:
    """By name. Each is as shipped; `own model` is the file that the settings name, if any."""
    name = CHOOSERS[stage]
    choices = next(rule.choices for key, _, rule in settings.entries() if key == name)
    shipped = settings.changed(
        {"road.model": "", "stereo.model": "", "stereo.features": "plain", "stereo.filter": "cross"}
    )
    methods = {choice: shipped.changed({name: choice}) for choice in choices if choice not in ("auto", "network")}
    if stage == "stereo":
        methods["ganet hrnet"] = methods["ganet"].changed({"stereo.features": "hrnet"})
        methods["cost_filter guided"] = methods["cost_filter"].changed({"stereo.filter": "guided"})
    if stage != "lidar" and getattr(settings, stage).model:
        methods["own model"] = settings.changed({name: "network" if stage == "road" else "ganet"})
    return methods
