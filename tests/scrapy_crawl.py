"""A crawl in a process of its own, as Twisted's reactor runs once: START_URL SETTINGS_JSON."""

import json
import sys

from scrapy import Spider
from scrapy.crawler import CrawlerProcess

from robotrules.compat.scrapy import RobotsMiddleware


class HurriedMiddleware(RobotsMiddleware):
    """Two days pass between any two looks at the clock."""

    now = 0

    def clock(self):
        self.now += 2 * 86_400
        return self.now


class Links(Spider):
    name = "links"

    def parse(self, response):
        for link in response.css("a::attr(href)").getall():
            yield response.follow(link, meta={"dont_obey_robotstxt": "forced" in link})


if __name__ == "__main__":
    settings = {"ROBOTSTXT_OBEY": True, "TELNETCONSOLE_ENABLED": False, "USER_AGENT": "MyBot/1.0"}
    process = CrawlerProcess(settings | json.loads(sys.argv[2]))
    crawler = process.create_crawler(Links)
    process.crawl(crawler, start_urls=[sys.argv[1]])
    process.start()
    print(json.dumps(crawler.stats.get_stats(), default=str))
