"""Colours that a HEIF file states by code points (ITU-T H.273) and not by a profile, including HDR (ITU-R BT.2100)."""

from typing import NamedTuple

import numpy as np

from cirec_cli.plugin.regions import Array

_BT2020, _DCI_P3, _DISPLAY_P3 = 9, 11, 12
_LINEAR, _PQ, _HLG = 8, 16, 18
_FROM_P3 = [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0982]]
_TO_SRGB_PRIMARIES = {
    _BT2020: [[1.6605, -0.5876, -0.0729], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1188]],
    _DCI_P3: _FROM_P3,
    _DISPLAY_P3: _FROM_P3,
}
_PAPER_WHITE = 203  # nits: what HDR gives to a white page
_KNEE = 0.7  # highlights are compressed from this share of white upwards


class Nclx(NamedTuple):
    primaries: int
    transfer: int

    def is_srgb(self) -> bool:
        """Viewers show the other transfer curves and primaries of ordinary video as sRGB."""
        return self.primaries not in _TO_SRGB_PRIMARIES and self.transfer not in (_LINEAR, _PQ, _HLG)

    def to_srgb(self, rgb: Array) -> Array:
        light = _light(np.arange(256) / 255, self.transfer).astype(np.float32)[rgb]
        if self.transfer == _HLG:  # it codes the scene's light, which a 1,000-nit display shows with a gamma of 1.2
            light *= (light @ np.array([0.2627, 0.678, 0.0593], np.float32))[..., None] ** 0.2 * (1000 / _PAPER_WHITE)
        light = light @ np.array(_TO_SRGB_PRIMARIES.get(self.primaries, np.eye(3)), np.float32).T
        light = (_tone_mapped(light) if self.transfer in (_PQ, _HLG) else light).clip(0, 1)
        coded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        srgb: Array = np.rint(255 * coded).astype(np.uint8)
        return srgb


def _light(coded: Array, transfer: int) -> Array:
    if transfer == _PQ:
        power = coded ** (1 / 78.84375)
        share: Array = ((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
        return share * (10_000 / _PAPER_WHITE)
    if transfer == _HLG:
        return np.where(coded <= 0.5, coded**2 / 3, (np.exp((coded - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    if transfer == _LINEAR:
        return coded
    return np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)


def _tone_mapped(light: Array) -> Array:
    """Reinhard's extended curve above the knee. It takes the brightest parts to white, if they are beyond it."""
    peak = (max(1.0, float(np.percentile(light, 99.5))) - _KNEE) / (1 - _KNEE)
    excess = (light - _KNEE).clip(0) / (1 - _KNEE)
    mapped: Array = np.minimum(light, _KNEE) + (1 - _KNEE) * excess * (1 + excess / peak**2) / (1 + excess)
    return mapped
