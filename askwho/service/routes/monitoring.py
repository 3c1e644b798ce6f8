"""The health check and the metrics."""

from fastapi import FastAPI, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from askwho.service import schemas
from askwho.service.prometheus import Metrics


def add_monitoring(app: FastAPI, metrics: Metrics) -> None:
    @app.get("/health")
    async def health() -> schemas.Health:
        """Report that the service is running."""
        return schemas.Health(status="ok")

    @app.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        """Return the metrics in Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)
