"""The interfaces of urllib.robotparser, Protego and Scrapy, with our verdicts."""
