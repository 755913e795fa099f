FROM python:3.12-slim
COPY . /source
RUN pip install --no-cache-dir --constraint /source/requirements.txt /source \
    && rm -r /source \
    && useradd --create-home toldonce \
    && install -d -o toldonce -m 700 /data
USER toldonce
ENV TOLDONCE_HOME=/data HF_HOME=/data/huggingface
VOLUME /data
EXPOSE 8653
ENTRYPOINT ["toldonce"]
# The web process alone learns nothing: run `worker` and `beat` beside it, or `serve --host 0.0.0.0` in its place.
CMD ["web", "--host", "0.0.0.0"]
