# From the repository's root: docker build -f deploy/Dockerfile -t streammeans .

FROM python:3.13-slim-trixie AS build
ENV PIP_NO_CACHE_DIR=1 PIP_ONLY_BINARY=:all: PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src

# pip and the build backend stay behind in /opt/tools. Of Plotly only its JavaScript is used.
COPY deploy/requirements.txt deploy/requirements-build.txt ./
RUN python -m venv /opt/tools \
    && python -m venv --without-pip /opt/streammeans \
    && /opt/tools/bin/pip install --require-hashes -r requirements-build.txt \
    && /opt/tools/bin/pip --python /opt/streammeans install --require-hashes -r requirements.txt \
    && rm -r /opt/streammeans/lib/*/site-packages/plotly/graph_objs \
        /opt/streammeans/lib/*/site-packages/plotly/labextension \
        /opt/streammeans/lib/*/site-packages/numba/tests

COPY pyproject.toml README.md LICENSE ./
COPY processor processor
COPY deploy/precompile.py deploy/rehearsal.py deploy/
RUN /opt/tools/bin/hatchling build --target wheel \
    && /opt/tools/bin/pip --python /opt/streammeans install --no-index --no-deps dist/*.whl \
    && /opt/streammeans/bin/python deploy/precompile.py

FROM python:3.13-slim-trixie
COPY --from=build /opt/streammeans /opt/streammeans
ENV PATH=/opt/streammeans/bin:$PATH STREAMMEANS_HTTP_HOST=0.0.0.0 STREAMMEANS_HTTP_PORT=8000 \
    STREAMMEANS_PAGE=off
USER 65532:65532
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s CMD ["python", "-c", "import http.client, os; server = http.client.HTTPConnection('127.0.0.1', int(os.environ['STREAMMEANS_HTTP_PORT'])); server.request('GET', '/healthz'); raise SystemExit(server.getresponse().status != 200)"]
ENTRYPOINT ["streammeans"]
CMD ["run"]
