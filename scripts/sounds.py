"""Make the two sounds again: python -m scripts.sounds"""

import wave

import numpy as np

import relook_assets

RATE = 44100
NOTES = {relook_assets.FINDING_SOUND: [880.0], relook_assets.MISSED_SOUND: [698.5, 523.3]}  # hertz

if __name__ == "__main__":
    time = np.arange(int(0.22 * RATE)) / RATE
    envelope = np.minimum(time / 0.008, 1) * np.exp(-14 * time) * (1 - time / time[-1])
    for path, notes in NOTES.items():
        phases = [2 * np.pi * note * time for note in notes]
        sound = np.concatenate([envelope * (np.sin(phase) + 0.25 * np.sin(2 * phase)) for phase in phases])
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, RATE, len(sound), "NONE", ""))
            file.writeframes((sound * 18000).astype("<i2").tobytes())
