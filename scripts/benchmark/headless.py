"""A headless Chromium, for the page's benchmark and tests."""

import os
import shutil

from selenium import webdriver


def start_chromium() -> webdriver.Chrome:
    """Start the Chromium on PATH. A `with` block quits it. Raises `FileNotFoundError` if there is none."""
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (binary and driver):
        raise FileNotFoundError("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    off = "gpu", "quic", "background-networking", "component-update", "sync"
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in ["headless", "no-first-run", *(f"disable-{part}" for part in off), *["no-sandbox"] * is_root]:
        options.add_argument(f"--{flag}")
    return webdriver.Chrome(options, webdriver.ChromeService(driver))
