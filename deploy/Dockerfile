# Build from the top of the checkout: docker build -f deploy/Dockerfile -t duebell .
FROM python:3.11-slim-bookworm AS wheel
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source

FROM python:3.11-slim-bookworm
# The fonts are for PDF reports. tini reaps what scripts leave behind, and passes signals on.
RUN apt-get update \
    && apt-get install -y --no-install-recommends fonts-dejavu-core fonts-wqy-microhei tini \
    && rm -rf /var/lib/apt/lists/*
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-cache-dir /wheel/*.whl
RUN useradd --system --create-home --home-dir /var/lib/duebell duebell
USER duebell
ENV DUEBELL_HOME=/var/lib/duebell
VOLUME /var/lib/duebell
EXPOSE 8000
ENTRYPOINT ["tini", "--", "duebell"]
CMD ["serve", "--host", "0.0.0.0"]
