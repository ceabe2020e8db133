# mypy: disable-error-code="import-not-found,import-untyped"
"""Any recording as bare samples, so that no decoder runs on the host and any transcriber can take it."""

from pathlib import Path

import av

from .report import AUDIO_SECONDS, SAMPLE_RATE, Refused, Report

TOO_LONG = f"it is longer than the {AUDIO_SECONDS // 60} minutes that I can transcribe"


def read(path: Path) -> Report:
    samples = bytearray()
    resampler = av.AudioResampler(format="s16", layout="mono", rate=SAMPLE_RATE)
    try:
        with path.open("rb") as file, av.open(file, "r") as container:
            if not container.streams.audio:
                raise Refused("it has no sound")
            # A browser's recording states no duration, so the samples are what counts.
            for frame in container.decode(audio=0):
                samples += b"".join(part.to_ndarray().tobytes() for part in resampler.resample(frame))
                if len(samples) > AUDIO_SECONDS * SAMPLE_RATE * 2:
                    raise Refused(TOO_LONG)
    except av.FFmpegError:
        raise Refused("it is damaged, or is not a recording") from None
    if not samples:
        raise Refused("it has no sound")
    samples += b"".join(part.to_ndarray().tobytes() for part in resampler.resample(None))
    return Report(payload=bytes(samples))
