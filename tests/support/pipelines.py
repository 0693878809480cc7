"""Pipelines made of engines that a test already has."""

from voicedesk.config.settings import Settings
from voicedesk.hardware.results import Placement
from voicedesk.models.catalogue import find_model
from voicedesk.pipeline.options import PipelineOptions
from voicedesk.pipeline.pipeline import Pipeline
from voicedesk.pipeline.pool import LoadedModel
from voicedesk.runtime.backends import CPU


def pipeline_of(worker, **engines):
    """Returns a pipeline. Each keyword is a role, with a model's id and its engine."""
    models = {
        role: LoadedModel(find_model(id), Placement(CPU, ""), engine, 0)
        for role, (id, engine) in engines.items()
    }
    return Pipeline(models, PipelineOptions(), Settings(), worker, lambda event: None)
