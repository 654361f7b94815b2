FROM python:3.14-slim AS build
WORKDIR /src
COPY pyproject.toml requirements.txt README.md LICENSE ./
COPY app app
RUN python -m venv /opt/ridgeline \
    && /opt/ridgeline/bin/pip install --no-cache-dir --constraint requirements.txt ".[cluster,onnx]"

FROM python:3.14-slim
ENV PATH=/opt/ridgeline/bin:$PATH \
    NUMBA_CACHE_DIR=/home/ridgeline/kernels \
    RIDGELINE_MODELS_DIR=/models
RUN useradd --uid 10001 --create-home ridgeline && install -d -o ridgeline /models
COPY --from=build /opt/ridgeline /opt/ridgeline
USER 10001
WORKDIR /home/ridgeline
# Compiled here, the kernels load at once on any processor of the same kind.
RUN python -c "from app.training.train import warm_up; warm_up()"
VOLUME /models
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
CMD ["ridgeline", "serve", "--host", "0.0.0.0"]
