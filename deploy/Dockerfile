# From the project's root: docker build -f deploy/Dockerfile -t hoi-dask:0.2.0 .
FROM python:3.11.11-slim-bookworm

COPY deploy/requirements.txt /src/
RUN pip install --no-cache-dir --requirement /src/requirements.txt
COPY pyproject.toml README.md LICENSE /src/
COPY hoi_dask /src/hoi_dask
COPY inference /src/inference
RUN pip install --no-cache-dir --no-deps /src \
    && useradd --create-home --uid 1000 hoi \
    && install -d -o hoi -g hoi /data

USER 1000
WORKDIR /data
# Tasks fill the cores, so BLAS gets one thread in each.
ENV OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
# Compile the kernels once here, and not again in every new container.
RUN hoi-dask demo -o /tmp/demo --quiet && rm -r /tmp/demo
CMD ["hoi-dask", "--help"]
